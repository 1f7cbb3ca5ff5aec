---
- name: Record the call, what runs on the node, and Ceph's state
  ansible.builtin.import_tasks: ../../shared/hooks/record.yml
  vars:
    running: "{{ lab_state.guests.values() | selectattr('node', 'eq', berth_host) | selectattr('running') | list }}"
    call: patch {{ berth_host }} guests={{ running | length }} clean={{ lab_state.ceph.clean }} {{ lab_state.ceph.flags | join }}

- name: Order a reboot, which begins only after the role has had a first look
  ansible.builtin.uri:
    url: "{{ lab.url }}/lab/reboot?node={{ berth_host }}&after=3"
    method: POST
    use_proxy: false
