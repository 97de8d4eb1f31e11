ptec_layer(cuda_target FOLDER . USES ptec_generate ptec_cuda_delegate)
