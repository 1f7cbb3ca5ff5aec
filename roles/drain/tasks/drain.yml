---
- name: Run the hook berth_before_drain
  ansible.builtin.include_tasks: "{{ __berth_hook_file }}"
  loop: "{{ __berth_preview.hosts | map(attribute='name') | list if __berth_hook_file else [] }}"
  loop_control:
    loop_var: berth_host
  vars:
    __berth_hook: berth_before_drain

- name: Move the VMs
  ansible.builtin.include_tasks: "{{ __berth_moves_file }}"
  when: __berth_preview.stages is truthy

- name: Leave the rest to HA
  ansible.builtin.include_tasks: ha.yml
  when: __berth_ha_switching is truthy or __berth_ha_guests is truthy

- name: Show where the hosts stand
  ansible.builtin.import_tasks: ../../common/tasks/show_hosts.yml
