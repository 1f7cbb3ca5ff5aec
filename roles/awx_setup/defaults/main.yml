---
# berth_awx_sites, berth_awx_scm_url and berth_awx_image have no default.
berth_awx_organization: Default
berth_awx_scm_branch: ""
berth_awx_scm_credential: ""
berth_awx_folder: awx/project
berth_awx_registry_credential: ""
berth_awx_approval_timeout: 86400
