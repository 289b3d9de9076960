declare module "example:*" {
  const base64: string;
  export default base64;
}
