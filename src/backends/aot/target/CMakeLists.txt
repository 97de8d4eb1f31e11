ptec_layer(aot_target FOLDER . USES ptec_codegen)
