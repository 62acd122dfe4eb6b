repo:
  namespace: plait
  api: v2.0
