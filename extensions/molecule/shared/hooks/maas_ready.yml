---
- name: Record the call, and the state of both VMs
  ansible.builtin.import_tasks: record.yml
  vars:
    old: "{{ lab_state.vms[berth_vm.name] }}"
    new: "{{ lab_state.vms[berth_vm.replacement.hostname] }}"
    call: "{{ berth_vm.name }} is {{ old.power }}, {{ berth_vm.replacement.id }} is {{ new.status }}"
  when: berth_vm.action == 'replace'
