# Segment lesions in images by an ensemble of U-Nets.
name: unet
encoder: null       # resnet18 starts from ImageNet, after one download; null trains from scratch
encoder_path: null  # a folder with the encoder's model.safetensors, in place of that download

space:  # the ranges to search; null takes a parameter out
  # From scratch:
  learning_rate: {type: float, low: 0.00001, high: 0.01, log: true}
  weight_decay: {type: float, low: 0.000001, high: 0.001, log: true}
  # With an encoder:
  encoder_rate: {type: float, low: 0.0004, high: 0.003, log: true}
  decoder_rate: {type: float, low: 0.001, high: 0.008, log: true}
  augmentation: {type: float, low: 0.7, high: 1.5}
  jaccard_weight: {type: float, low: 0.3, high: 5, log: true}

# Below, null is the first figure from scratch, and the second with an encoder.
search:                   # the short training of each candidate
  width: null             # 64; 96
  images: null            # 400; 256
  epochs: null            # 6; 6
  inherited_epochs: null  # 3; 2. Taken over from an earlier candidate nearby; 0 never does
  radius: null            # 0.1; 0.25. What is nearby, as a share of each range
  prune: null             # false; true. Give up a candidate whose curve trails the best ones
channels: null  # 16 in the first layer; 48 in the decoder
members: null   # networks that are trained in full: 3; 2
epochs: null    # of a full training: 50; enough to see 40,000 images, from 5 to 120
width: null     # of the images that the final networks see: 128; 192

batch: 16      # images in a step
patience: 30   # from scratch, stop after this many epochs without a gain; null never does
device: auto   # cpu or cuda; auto is cuda if there is one

cleanup:       # a last search, for the vote and the clean-up of its mask
  vote: null   # mean, majority or weighted; null chooses on the validation images
  budget: 60
  hand_over: sound  # the usual steps, unless the winner is clearly better; or best
  usual: {}    # where the search starts; docs/images.md explains the steps
  space:
    threshold: {type: float, low: 0.2, high: 0.8}
    least_area: {type: float, low: 0.02, high: 2, log: true}
    largest: {type: choice, options: [false, true]}
    fill: {type: choice, options: [none, holes, hull]}
    grow: {type: float, low: -1.5, high: 4}
    swell: {type: float, low: -5, high: 15}
    smooth: {type: float, low: 0, high: 3}
    smoothing: {type: choice, options: [gaussian, close_open]}
