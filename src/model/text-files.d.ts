// The build puts these files' text into the program.
declare module '*.md' {
  const text: string;
  export default text;
}

declare module '*/bin/quicksave' {
  const text: string;
  export default text;
}

declare module '*.mjs' {
  const text: string;
  export default text;
}

declare module '*.css' {
  const text: string;
  export default text;
}
