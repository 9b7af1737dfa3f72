"""The model contract, and every detector behind it."""

import warnings

# torch-geometric scripts two pooling classes on import. No detector uses them.
warnings.filterwarnings("ignore", "`torch.jit.script` is not supported", FutureWarning)
