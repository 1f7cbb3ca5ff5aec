"""The environment variables by which the action plugin speaks to a module.

This file imports nothing, since Ansible compiles all that an action plugin imports on every run.
"""

# The action plugin names a file here, and shows each line that is added to it.
PROGRESS_VARIABLE = "BERTH_PROGRESS_FILE"
# A module runs in its playbook's folder, which for Berth's own playbooks holds nothing of the user's.
START_FOLDER_VARIABLE = "BERTH_START_FOLDER"
# The action plugin lists `option=variable` here, with commas between, for a task of Berth's roles.
SPELLING_VARIABLE = "BERTH_ROLE_VARIABLES"
