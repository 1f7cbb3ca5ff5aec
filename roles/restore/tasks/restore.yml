---
- name: Bring the hosts back
  vars:
    # A saved plan has been checked by now. Made while HA kept the VMs away, it has none of their returns.
    __berth_saved_plan: "{{ {} if __berth_ha_switching else berth_plan | default({}, true) }}"
  block:
    - name: Take the hosts back from HA
      ansible.builtin.include_tasks: ha.yml
      when: __berth_ha_switching is truthy

    - name: Return the VMs
      ansible.builtin.include_tasks: "{{ __berth_moves_file }}"

- name: Show where the hosts stand
  ansible.builtin.import_tasks: ../../common/tasks/show_hosts.yml

- name: Run the hook berth_after_restore
  ansible.builtin.include_tasks: "{{ __berth_hook_file }}"
  loop: "{{ __berth_came_back if __berth_hook_file else [] }}"
  loop_control:
    loop_var: berth_host
  vars:
    __berth_hook: berth_after_restore
