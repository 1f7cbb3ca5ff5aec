---
- name: Check the site, and draw a drain
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.check_site
    - role: berth.placement.report
      vars:
        berth_hosts: [pve3]
        berth_allow: [restart]
        berth_report_path: "{{ lab_file | dirname }}/report.html"
        berth_report_title: Patch <pve3>
  post_tasks:
    - name: The login is fit, and the check names what a drain would stop at
      ansible.builtin.assert:
        that:
          - berth_check_result.checks | selectattr('topic', 'eq', 'privileges') | map(attribute='state') == ['ok']
          - "{'state': 'warning', 'topic': 'vms', 'message': 'gpu-1 cannot move'} in berth_check_result.checks"

    - name: The plan that is drawn moves every guest of pve3
      ansible.builtin.assert:
        that:
          - >-
            berth_report_result.plan.steps | selectattr('action', 'eq', 'move') | map(attribute='vm') | sort
            == lab_state.guests | dict2items | selectattr('value.node', 'eq', 'pve3') | map(attribute='key') | sort
