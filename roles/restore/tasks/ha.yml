---
- name: Take the hosts back from HA
  vars:
    # A saved plan has been checked by now. Made while HA kept the VMs away, it has none of their returns.
    __berth_saved_plan: {}
  block:
    - name: Switch off HA maintenance mode
      ansible.builtin.import_tasks: ../../common/tasks/switch_ha.yml
      vars:
        __berth_ha_wanted: false

    - name: Plan the returns
      ansible.builtin.import_tasks: ../../common/tasks/preview.yml

    - name: Find the new plan's hosts
      ansible.builtin.import_tasks: ../../restore/tasks/find_hosts.yml

    - name: Start on the returns
      ansible.builtin.include_tasks: "{{ role_path | dirname }}/common/tasks/{{ __berth_return }}.yml"
      loop: "{{ ['moves', 'show_hosts'] if __berth_in_stages else ['apply'] }}"
      loop_control:
        loop_var: __berth_return
