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

    # It ends by itself after 15 minutes, should destroy never run.
    - name: Start the simulator
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab.proxmox, --site, ceph, --state-file, "{{ lab_file }}"]
        chdir: "{{ playbook_dir }}/../../../tests"
      async: 1000
      poll: 0
      changed_when: true

    - name: Wait until it listens
      ansible.builtin.wait_for:
        path: "{{ lab_file }}"
        timeout: 60
