---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Forget hosts that have left the site
  ansible.builtin.import_playbook: berth.placement.forget
