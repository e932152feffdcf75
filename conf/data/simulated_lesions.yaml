defaults:
  - images
  - _self_

name: simulated lesions
simulate: {images: 120, seed: 0}
