---
- name: Start a lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove what an earlier run left
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop: ["{{ lab_file }}", "{{ hook_log }}"]

    # It ends by itself after 15 minutes, should destroy never run. `async` fails where Python's path has a space.
    - name: Start the simulator
      ansible.builtin.shell:
        cmd: >-
          nohup {{ ansible_playbook_python | quote }} -m lab.proxmox --site ceph --state-file {{ lab_file | quote }}
          </dev/null >/dev/null 2>&1 &
        chdir: "{{ playbook_dir }}/../../../tests"
      changed_when: true

    - name: Wait until it listens
      ansible.builtin.wait_for:
        path: "{{ lab_file }}"
        timeout: 60
