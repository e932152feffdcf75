defaults:
  - /data/haute_borne@_here_
