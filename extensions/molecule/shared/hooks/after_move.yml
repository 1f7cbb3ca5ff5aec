---
- name: Record the call, and where the VM is
  ansible.builtin.import_tasks: record.yml
  vars:
    guest: "{{ lab_state.guests[berth_vm.name] }}"
    call: after_move {{ berth_host }} {{ berth_vm.name }} {{ 'up' if guest.running else 'down' }} on {{ guest.node }}
