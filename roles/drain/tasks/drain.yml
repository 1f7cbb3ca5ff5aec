---
- name: Check the names
  ansible.builtin.import_tasks: ../../common/tasks/intact.yml
  vars:
    __berth_handed_on:
      - "{{ __berth_preview.plan.steps if __berth_move_hooks else [] }}"
      - "{{ __berth_preview.hosts | map(attribute='name') | list if __berth_names_hosts else [] }}"

- name: Run the hook berth_before_drain
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_before_drain
    __berth_subjects: "{{ __berth_preview.hosts | map(attribute='name') | list }}"

# The stages follow one plan, and new hosts change it. One call for the whole drain plans again by itself.
- name: Get the new hosts first
  ansible.builtin.include_tasks: add_hosts.yml
  when:
    - __berth_move_hooks | bool
    - __berth_pending_steps | selectattr('action', 'in', ['add_host', 'await_host']) | list is truthy

- name: Move the VMs
  ansible.builtin.import_tasks: ../../common/tasks/moves.yml
  when: __berth_preview.stages is truthy

- name: Leave the rest to HA
  ansible.builtin.include_tasks: ha.yml
  when: __berth_ha_switching is truthy or __berth_ha_guests is truthy

- name: Show where the hosts stand
  ansible.builtin.import_tasks: ../../common/tasks/show_hosts.yml
