// One field for each input of a method, and the tensors that they stand for.
import { type Port, readNpy, type Tensor, zeros } from "ptec";
import { code, html } from "../dom.js";
import { typeText } from "../text.js";

const SCALINGS = {
  "Pixels from 0 to 1": { mean: [0, 0, 0], deviation: [1, 1, 1] },
  "ImageNet mean and deviation": { mean: [0.485, 0.456, 0.406], deviation: [0.229, 0.224, 0.225] },
  "Pixels from −1 to 1": { mean: [0.5, 0.5, 0.5], deviation: [0.5, 0.5, 0.5] },
};
type Scaling = keyof typeof SCALINGS;

/** Dynamic dims take their largest size, except for a leading batch. */
function sizesOf({ shape }: Port): number[] {
  return shape.map((size, dim) => {
    if (typeof size === "number") return size;
    return dim === 0 ? Math.max(size.min, 1) : (size.max ?? size.min);
  });
}

function takesImage(port: Port): boolean {
  return port.dtype === "float32" && port.shape.length === 4 && (port.shape[1] === 1 || port.shape[1] === 3);
}

/** Scales the image to cover the input, and crops its middle. Every item of a batch is the same. */
async function imageTensor(file: File, port: Port, scaling: Scaling): Promise<Tensor> {
  const shape = sizesOf(port);
  const [batch, channels, height, width] = shape as [number, number, number, number];
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not an image that this browser can read; try a PNG or a JPEG`);
  });
  const context = new OffscreenCanvas(width, height).getContext("2d") as OffscreenCanvasRenderingContext2D;
  const zoom = Math.max(width / image.width, height / image.height);
  const [drawnWidth, drawnHeight] = [image.width * zoom, image.height * zoom];
  context.imageSmoothingQuality = "high";
  context.drawImage(image, (width - drawnWidth) / 2, (height - drawnHeight) / 2, drawnWidth, drawnHeight);
  const pixels = context.getImageData(0, 0, width, height).data;

  const { mean, deviation } = SCALINGS[scaling];
  const data = new Float32Array(batch * channels * height * width).map((_, i) => {
    const channel = Math.floor(i / (height * width)) % channels;
    const at = (offset: number) => (pixels[4 * (i % (height * width)) + offset] as number) / 255;
    const value = channels === 3 ? at(channel) : 0.299 * at(0) + 0.587 * at(1) + 0.114 * at(2);
    return (value - (mean[channel] as number)) / (deviation[channel] as number);
  });
  return { dtype: "float32", shape, data };
}

export class InputField {
  readonly view: HTMLElement;
  #file: HTMLInputElement;
  #scaling: HTMLSelectElement;

  constructor(
    private readonly port: Port,
    hasModel: boolean,
  ) {
    const kinds = takesImage(port) ? "an .npy file or an image" : "an .npy file";
    this.#file = html("input", { type: "file", accept: takesImage(port) ? ".npy,image/*" : ".npy" });
    const scalings = Object.keys(SCALINGS).map((name) => new Option(name));
    this.#scaling = html("select", { "aria-label": `Scaling of ${port.name}`, hidden: "" }, ...scalings);
    this.#scaling.selectedIndex = port.shape[1] === 3 ? 1 : 0;
    this.#file.addEventListener("change", () => {
      this.#scaling.hidden = !this.#image();
    });
    const hint = `Choose ${kinds}; otherwise it runs on ${hasModel ? "the archive's example" : "zeros"}.`;
    const label = html("label", {}, code(`${port.name}: ${typeText(port)}`), this.#file, html("small", {}, hint));
    this.view = html("div", {}, label, this.#scaling);
  }

  async tensor(example: Tensor | undefined, signal: AbortSignal): Promise<Tensor> {
    const file = this.#file.files?.[0];
    if (!file) return example ?? zeros(this.port.dtype, sizesOf(this.port));
    return this.#image() ? imageTensor(file, this.port, this.#scaling.value as Scaling) : readNpy(file, { signal });
  }

  #image(): boolean {
    return takesImage(this.port) && Boolean(this.#file.files?.[0]?.type.startsWith("image/"));
  }
}
