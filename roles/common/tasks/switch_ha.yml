---
- name: "{{ __berth_now.title }}"
  ansible.builtin.command:
    argv: [ha-manager, crm-command, node-maintenance, "{{ __berth_now.command }}", "{{ __berth_node.name }}"]
  loop: "{{ __berth_now.nodes }}"
  loop_control:
    loop_var: __berth_node
    label: "{{ __berth_node.label }}"
  delegate_to: "{{ __berth_node.delegate }}"
  become: "{{ __berth_now.become }}"
  changed_when: true
