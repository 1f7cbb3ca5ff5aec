---
- name: Provision, and note what a move must keep
  hosts: localhost
  gather_facts: false
  vars_files: [vars/site.yml]
  roles:
    - role: berth.placement.provision
  tasks:
    - name: Read the cluster
      ansible.builtin.import_tasks: tasks/read_lxd.yml

    - name: The containers run apart, with their sizes and user data
      ansible.builtin.assert:
        that:
          - instances.db.location == 'm1' and instances.cache.location != 'm1'
          - instances.values() | map(attribute='status') | list == ['Running', 'Running']
          - instances.db.config['limits.memory'] == '5120MiB' and instances.db.config['limits.cpu'] == '2'
          - "'start-the-database' in instances.db.config['cloud-init.user-data']"

    - name: Note the database's keys
      ansible.builtin.copy:
        content: "{{ instances.db.config | to_json }}"
        dest: "{{ lab_file | dirname }}/db.json"
        mode: "0600"
