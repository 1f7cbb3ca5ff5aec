---
- name: Verify the drain
  hosts: localhost
  gather_facts: false
  vars:
    before: "{{ lookup('ansible.builtin.file', lab_file | dirname ~ '/db.json') | from_json }}"
    kept: [volatile.uuid, volatile.cloud-init.instance-id, cloud-init.user-data]
  tasks:
    - name: Read the cluster
      ansible.builtin.import_tasks: tasks/read_lxd.yml

    - name: The database runs on the only other member with room for it, and the cache is apart from it
      ansible.builtin.assert:
        that:
          - instances | sort == ['cache', 'db']
          - instances.db.location == 'm2' and instances.cache.location == 'm3'
          - instances.values() | map(attribute='status') | list == ['Running', 'Running']

    - name: It is the same instance, and cloud-init will not take it for a new one
      ansible.builtin.assert:
        that: kept | map('extract', instances.db.config) | list == kept | map('extract', before) | list

    - name: LXD itself keeps off the member
      ansible.builtin.assert:
        that: m1.config['scheduler.instance'] == 'manual'
