ptec_layer(xnnpack_target FOLDER . USES ptec_partition ptec_schemas)
