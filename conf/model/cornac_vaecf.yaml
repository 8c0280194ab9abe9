# Cornac's VAECF (Mult-VAE): an autoencoder of each user's likes.
_target_: jester_eval.models.CornacVAECF
