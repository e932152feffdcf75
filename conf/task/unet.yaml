# Segment lesions in images by an ensemble of small U-Nets.
name: unet
space:                 # the ranges to search; null takes a parameter out
  learning_rate: {type: float, low: 0.00001, high: 0.01, log: true}
  weight_decay: {type: float, low: 0.000001, high: 0.001, log: true}
search:                # the short training of each candidate
  width: 64
  images: 400
  epochs: 6
  inherited_epochs: 3  # taken over from an earlier candidate within the radius; 0 never does
  radius: 0.1          # as a share of each range

width: 128     # of the images that the final networks see
channels: 16   # of the first layer
batch: 16      # images in a step
members: 3     # winners that are trained in full
epochs: 50     # the most of a full training
patience: 30   # stop after this many epochs without a gain; null never does
device: auto   # cpu or cuda; auto is cuda if there is one

cleanup:       # a last search, for the vote and the clean-up of its mask
  vote: null   # mean, majority or weighted; null chooses on the validation images
  budget: 60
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
