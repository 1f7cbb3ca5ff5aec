---
- name: Record the call, and whether the node has rebooted
  ansible.builtin.import_tasks: ../../shared/hooks/record.yml
  vars:
    call: after_restore {{ berth_host }} rebooted={{ lab_state.nodes[berth_host].rebooted }}
