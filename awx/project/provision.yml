---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Provision VMs
  ansible.builtin.import_playbook: berth.placement.provision
