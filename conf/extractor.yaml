# The network behind FID, KID and diversity: fid_inception, any timm model, or random.
extractor:
  name: fid_inception
  size: 299
