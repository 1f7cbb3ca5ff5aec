---
- name: Check the names
  ansible.builtin.import_tasks: ../../common/tasks/intact.yml
  vars:
    __berth_handed_on:
      - "{{ __berth_preview.plan.steps if __berth_move_hooks else [] }}"
      - "{{ __berth_preview.hosts | map(attribute='name') | list if berth_after_restore else __berth_ha_hosts }}"

- name: Bring the hosts back
  vars:
    # A saved plan has been checked by now. Made while HA kept the VMs away, it has none of their returns.
    __berth_saved_plan: "{{ {} if __berth_ha_switching else berth_plan | default({}, true) }}"
  block:
    - name: Take the hosts back from HA
      ansible.builtin.include_tasks: ha.yml
      when: __berth_ha_switching is truthy

    - name: Return the VMs
      ansible.builtin.import_tasks: ../../common/tasks/moves.yml

- name: Show where the hosts stand
  ansible.builtin.import_tasks: ../../common/tasks/show_hosts.yml

- name: Run the hook berth_after_restore
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_after_restore
    __berth_subjects: "{{ __berth_came_back }}"
