defaults:
  - common
  - study: ???
  - _self_

data: null  # the folder to fill; null is the cache
