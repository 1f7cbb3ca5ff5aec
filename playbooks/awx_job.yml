---
# The playbooks in awx/project begin with this one. Those of the drain workflow set berth_awx_stage.
- name: Begin a job in AWX
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the job's part in its workflow
      ansible.builtin.assert:
        that: __berth_faults is falsy
        fail_msg: "{{ __berth_faults | first | default('') }}"
        quiet: true
      vars:
        __berth_stage: "{{ berth_awx_stage | default('') }}"
        # To the roles, an empty plan means that they are to make one and act on it.
        __berth_has_plan: "{{ berth_plan | default(none) is mapping and berth_plan is truthy }}"
        __berth_checks:
          - failed: "{{ __berth_stage == 'plan' and not ansible_check_mode }}"
            message: This job comes before the approval, so its job type must be Check. Nothing was changed
          - failed: "{{ __berth_stage == 'apply' and not __berth_has_plan }}"
            message: >-
              berth_plan: missing; this job only applies a plan that an earlier job made and somebody approved.
              Launch the workflow. Nothing was changed
          - failed: "{{ __berth_stage == 'apply' and berth_stale_plan | default('fail') != 'fail' }}"
            message: "berth_stale_plan: must be fail, since nobody has approved a new plan. Nothing was changed"
        __berth_faults: "{{ __berth_checks | selectattr('failed') | map(attribute='message') | list }}"

    - name: Let the roles know that a survey's answers are read
      ansible.builtin.set_fact:
        __berth_in_awx: true

    # An answer is an extra variable. Under the name berth_vms, a blank one would hide the site's own berth_vms.
    - name: Take the survey's answers
      ansible.builtin.set_fact:
        "{{ __berth_question | replace('_survey', '', 1) }}": "{{ query('ansible.builtin.vars', __berth_question)[0] }}"
      loop: "{{ query('ansible.builtin.varnames', '^berth_survey_') }}"
      loop_control:
        loop_var: __berth_question
      when:
        - query('ansible.builtin.vars', __berth_question)[0] not in [none, []]
        - query('ansible.builtin.vars', __berth_question)[0] | string | trim != ''
