# The network behind FID, KID and diversity: fid_inception, any timm model, or random.
extractor:
  name: ${by_preset:fid_inception,resnet18.a1_in1k,random}
  size: ${by_preset:299,128,32}
