---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Restore hosts
  ansible.builtin.import_playbook: berth.placement.restore
