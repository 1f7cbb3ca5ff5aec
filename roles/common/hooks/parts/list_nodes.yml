---
# The API server may be on the very VM that was just restarted.
- name: Ask kubectl for the nodes
  ansible.builtin.command:
    argv: [kubectl, get, nodes, --output=json]
  delegate_to: localhost
  become: false
  register: __berth_nodes
  until: __berth_nodes.rc == 0 or __berth_nodes.stderr | default('') is not search('refused|timeout|no route to host|unable to handle')
  retries: "{{ [berth_wait_timeout | int, 300] | min // 5 + 1 }}"
  delay: 5
  changed_when: false
