# Each layer uses only those above it in this file.

ptec_layer(ir USES ptec_ops)
ptec_layer(decompose USES ptec_ir)
ptec_layer(import USES ptec_decompose)
ptec_layer(passes USES ptec_ir)
ptec_layer(quantize HOT USES ptec_passes)
ptec_limit_growth(ptec_quantize)
ptec_layer(partition USES ptec_ir)
ptec_layer(codegen USES ptec_partition ptec_runtime)
ptec_layer(export USES ptec_import ptec_passes ptec_partition ptec_runtime)
