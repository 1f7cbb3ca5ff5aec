---
- name: Restore m1
  hosts: localhost
  gather_facts: false
  vars_files: [vars/site.yml]
  roles:
    - role: berth.placement.restore
  tasks:
    - name: Read the cluster
      ansible.builtin.import_tasks: tasks/read_lxd.yml

    - name: The database runs at home, and the member is as it was
      ansible.builtin.assert:
        that:
          - instances.db.location == 'm1' and instances.db.status == 'Running'
          - m1.config == {}

- name: Delete the containers
  hosts: localhost
  gather_facts: false
  vars_files: [vars/site.yml]
  roles:
    - role: berth.placement.deprovision
      vars:
        berth_delete: all
  tasks:
    - name: Read the cluster
      ansible.builtin.import_tasks: tasks/read_lxd.yml

    - name: No instance, cordon or intent is left
      ansible.builtin.assert:
        that:
          - instances == {}
          - records | select('search', 'cordon|intent') | list == []
