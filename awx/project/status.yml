---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Show the status of the site
  ansible.builtin.import_playbook: berth.placement.status
