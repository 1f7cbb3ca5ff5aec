---
- name: Ask LXD itself
  ansible.builtin.uri:
    url: http://lxd/1.0/{{ item }}
    unix_socket: "{{ lab_socket }}"
    use_proxy: false
  loop: ["instances?recursion=1", cluster/members/m1, "profiles?project=berth"]
  register: replies

- name: Name its answers
  ansible.builtin.set_fact:
    instances: "{{ dict(answers[0] | map(attribute='name') | zip(answers[0])) }}"
    m1: "{{ answers[1] }}"
    records: "{{ answers[2] }}"
  vars:
    answers: "{{ replies.results | map(attribute='json.metadata') | list }}"
