---
- name: Start a lab
  hosts: localhost
  gather_facts: false
  tasks:
    # It ends by itself after 15 minutes, should destroy never run. `async` fails where Python's path has a space.
    - name: Remove what an earlier run left, and start the simulator
      ansible.builtin.shell:
        cmd: >-
          rm -f {{ lab_file | quote }} {{ hook_log | quote }};
          nohup {{ ansible_playbook_python | quote }} -m lab.{{ lab_provider }} --site {{ lab_site | quote }}
          --state-file {{ lab_file | quote }} </dev/null >/dev/null 2>&1 &
        chdir: "{{ playbook_dir }}/../../../tests"
      changed_when: true

    - name: Wait until it listens
      ansible.builtin.wait_for:
        path: "{{ lab_file }}"
        timeout: 60
