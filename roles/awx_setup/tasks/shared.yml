---
- name: Ensure the credential types
  awx.awx.credential_type:
    name: "{{ __berth_awx_type }}"
    kind: cloud
    inputs: "{{ __berth_awx_credential_types[__berth_awx_type].inputs }}"
    injectors: "{{ __berth_awx_credential_types[__berth_awx_type].injectors }}"
  loop: "{{ __berth_awx_credential_types | list }}"
  loop_control:
    loop_var: __berth_awx_type

- name: Ensure the execution environment
  awx.awx.execution_environment:
    name: Berth
    organization: "{{ berth_awx_organization }}"
    image: "{{ berth_awx_image }}"
    credential: "{{ berth_awx_registry_credential | default(omit, true) }}"

# Not updated on launch, or a push between a plan and its approval would change what the approved job runs.
- name: Ensure the project, and fetch its newest commit
  awx.awx.project:
    name: Berth
    organization: "{{ berth_awx_organization }}"
    scm_type: git
    scm_url: "{{ berth_awx_scm_url }}"
    scm_branch: "{{ berth_awx_scm_branch }}"
    credential: "{{ berth_awx_scm_credential | default(omit, true) }}"
    scm_update_on_launch: false
    update_project: "{{ not ansible_check_mode }}"
