---
- name: "{{ __berth_run.next_title | default(__berth_now.title) }}"
  berth.placement._role:
    agenda: "{{ __berth_now.agenda }}"
    step: "{{ __berth_now.step }}"
  register: __berth_run
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
