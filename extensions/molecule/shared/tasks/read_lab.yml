---
- name: Read the lab's state
  ansible.builtin.uri:
    url: "{{ lab.url }}/lab/state"
    use_proxy: false
  register: reply

- name: Name its parts
  ansible.builtin.set_fact:
    guests: "{{ reply.json.guests }}"
    migrations: "{{ reply.json.migrations }}"
