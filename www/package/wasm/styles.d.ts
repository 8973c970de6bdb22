// The elements' stylesheet. The build puts the module itself in this file's place.

declare const styles: string;
export default styles;
