name: my-plugin
version: 0.1.0
description: Say in one line what this plugin is for.
author:
  name: The my-plugin authors
# Also write each client's marketplace file beside this directory, so that the repository itself can be installed.
root-indexes: true
