---
- name: Begin
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml

- name: Draw the site
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    # The page is what a dry run is for, and the site is only read.
    - name: Write the page
      berth.placement.site_report:
        dest: "{{ berth_report_path | default('berth-report.html', true) | expanduser | realpath }}"
        title: "{{ berth_report_title }}"
        plan: "{{ __berth_saved_plan }}"
        hosts: "{{ berth_hosts | default([], true) }}"
        allow: "{{ berth_allow | default([], true) }}"
        make_room: "{{ berth_make_room | default(true) is truthy(convert_bool=true) }}"
        native_maintenance: "{{ berth_ha_maintenance | default(false) is truthy(convert_bool=true) }}"
        owner: "{{ berth_owner | default('manual') }}"
        window: "{{ berth_window | default('1h', true) }}"
        metrics: "{{ berth_metrics | default({}) | berth.placement.from_text('berth_metrics') }}"
        vms: "{{ __berth_report_entries | berth.placement.from_text('berth_vms', []) }}"
        tags: "{{ berth_tags | default({}) }}"
        host_offers: "{{ berth_host_offers | default([], true) }}"
      check_mode: false
      register: berth_report_result
      delegate_to: localhost
      vars:
        __berth_show: [outcome, failure]
        ansible_connection: local
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
