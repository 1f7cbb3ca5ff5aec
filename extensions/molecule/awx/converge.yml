---
- name: Set up one site, from a repository that has the playbooks at its top
  hosts: localhost
  gather_facts: false
  environment:
    CONTROLLER_HOST: "{{ lab.url }}"
    CONTROLLER_OAUTH_TOKEN: "{{ lab.token }}"
  roles:
    - role: berth.placement.awx_setup
      vars:
        berth_awx_scm_url: "{{ lab.repository }}"
        berth_awx_folder: .
        berth_awx_image: registry.example.com/berth-ee:1
        berth_awx_approval_timeout: 600
        # Setting up connects to no site.
        berth_awx_sites:
          - name: oslo
            connection: {provider: maas, api_url: "http://127.0.0.1:1/MAAS", api_token: "dummy:maas:key"}
