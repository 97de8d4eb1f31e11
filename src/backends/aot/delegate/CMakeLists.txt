ptec_layer(aot_delegate FOLDER . USES ptec_runtime)
