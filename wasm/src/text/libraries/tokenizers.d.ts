// The build copies the library here, so that the package also loads in a browser that has no bundler or import map.
export { Tokenizer } from "@huggingface/tokenizers";
