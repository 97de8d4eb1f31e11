ptec_layer(nnapi_target FOLDER . USES ptec_partition)
