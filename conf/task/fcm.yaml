# Segment lesions in images by an ensemble of fuzzy c-means.
name: fcm
width: 128   # of the images that members see
images: 300  # to tune the members on
race: 0.5    # prune a candidate that trails by this many deviations; false scores every image
members:     # what each holds fixed; null takes one out
  lab: {colour: lab, clusters: 2, texture: 0}
  hsv: {colour: hsv, clusters: 3, texture: 0}
  textured: {colour: lab, clusters: 4}
usual:       # where each search starts, and what serves without masks
  hair: 2         # remove dark lines of up to twice this many pixels
  blur: 0.6       # the deviation of a Gaussian, in pixels
  corners: true   # leave out the dark surround of a lens, and stickers
  light: 0.7      # how much of the skin's uneven light to take out
  second: 2.8     # the weights of a and b, or of saturation and hue, against lightness
  third: 2.5
  texture: 0.1    # the weight of local gradients
  pale: 0.3       # the weight of what is lighter than the skin
  floor: 1.05     # differences up to this many times the skin's own count for nothing
  centre: 1.15    # how fast differences fade towards the edge
  gamma: 1.05     # below 1, a lesion's dark core counts for less against its rim
  level: 0.22     # the membership from which a pixel is lesion
  opening: 2      # cut off specks and threads of up to this radius
  central: true   # keep only the region nearest the middle
  relent: 4.5     # the larger a lesion, the less of light, floor and centre in a second look
space:       # the ranges to search; null takes a parameter out
  relent: {type: float, low: 0.5, high: 10}
  hair: {type: int, low: 0, high: 3}
  blur: {type: float, low: 0.3, high: 3}
  light: {type: float, low: 0, high: 1}
  second: {type: float, low: 0.2, high: 6, log: true}
  third: {type: float, low: 0.2, high: 6, log: true}
  texture: {type: float, low: 0.1, high: 3, log: true}
  pale: {type: float, low: 0, high: 1}
  floor: {type: float, low: 0, high: 3}
  opening: {type: int, low: 0, high: 3}
  centre: {type: float, low: 0, high: 2.5}
  gamma: {type: float, low: 0.3, high: 1.3}
  level: {type: float, low: 0.03, high: 0.8}
refinement:  # of each image's centres, from the FCM solution; null does without
  algorithm: {name: cascade, particles: 10}
  budget: 40

cleanup:       # a last search, for the vote and the clean-up of its mask
  vote: null   # mean, majority or weighted; null chooses on the validation images
  budget: 60
  hand_over: sound  # the usual steps, unless the winner is clearly better; or best
  usual: {largest: true, fill: hull}  # docs/images.md explains the steps
  space:
    least_area: {type: float, low: 0.02, high: 2, log: true}
    largest: {type: choice, options: [false, true]}
    fill: {type: choice, options: [none, holes, hull]}
    grow: {type: float, low: -1.5, high: 4}
    swell: {type: float, low: -5, high: 15}
    smooth: {type: float, low: 0, high: 3}
    smoothing: {type: choice, options: [gaussian, close_open]}
