# Your own images, for task=fcm and task=unet.
name: null            # the title in reports; null is the folder's name
path: null            # holds images/ and masks/, or is laid out as ISIC or PH2
mask_path: null       # a folder of masks that lies elsewhere
test_path: null       # test images of their own; null holds out test_share
test_mask_path: null  # their masks, if those lie elsewhere
simulate: null        # built-in data only
metadata_path: null   # a table with a row for each image; null is a metadata file in the folder
group: null           # its column of patients or lesions; null finds patient_id and the like
group_pattern: null   # a regular expression for the patient in a name; null finds usual ones
split: groups         # keeps each patient's images together; random looks for no patients
test_share: 0.25      # the share of the images that is held out to test on
validation_share: 0.15  # the share of the rest that validates
seed: 0               # of the split
